"""Files that cannot be read, told by their content: what each is, and what to do."""

import re

from diagnostics.errors import InputError, Message, Option
from diagnostics.inputs.formats.archives import UNPACK_FIRST

START_BYTES = 2**16  # room for the comments with which an ARFF file describes its data

_AS_TABLE = "Save the table as CSV or Parquet."
_AS_ARRAYS = "Load it, and save the labels and scores with np.savez."
_FOR_A_MODEL = Message(
    "For a model, pass a table of features, and the model with ", Option("model")
)
_PICKLE = Message(
    "a pickle, which can only be loaded by running code. Save an array with np.save, or a frame "
    "as CSV or Parquet. ",
    _FOR_A_MODEL,
    ".",
)
_PYTORCH = f"a PyTorch pickle. {_AS_ARRAYS}"
_IS_BINARY = rb"(?=.{0,512}[\x00-\x08])"  # after a signature with which a header could start too

# The first that matches counts.
_BY_START = {
    rb"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46": _PYTORCH,
    rb"\x80[\x02-\x05]": _PICKLE,
    rb"c(copy_reg|numpy[\w.]*)\n_reconstruct|\([dl]p\d\n|[\]}]q[\x00\x01]": _PICKLE,
    rb"x[\x01\x5e\x9c\xda]" + _IS_BINARY: Message("zlib data, such as joblib makes of ", _PICKLE),
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as .xlsx or CSV.",
    rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd|Rar!\x1a|\x04\x22\x4d\x18": (
        f"packed, but not as .gz or .zip. {UNPACK_FIRST}"
    ),
    rb".{257}ustar(\x00|  \x00)": "a tar archive. Unpack it, and pass the file of predictions.",
    rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\x00": f"a Stata file. {_AS_TABLE}",
    rb"(\xef\xbb\xbf)?\s*<(?i:!doctype html|html|table|\?xml)\b": f"HTML or XML. {_AS_TABLE}",
    rb"%PDF-": f"a PDF document. {_AS_TABLE}",
    rb"(\xef\xbb\xbf)?(\s|%[^\r\n]*+)*+(?i:@relation)\s": (
        "an ARFF file. Save it as CSV, from Weka or after scipy.io.arff.loadarff."
    ),
    rb"\x89HDF\r\n": f"an HDF5 file. {_AS_ARRAYS}",
    rb"MATLAB \d\.\d MAT-file": f"a MATLAB file. {_AS_ARRAYS}",
    rb'.{4}\x00{4}\{"': f"a safetensors file. {_AS_ARRAYS}",
    rb"SQLite format 3\x00": f"an SQLite database. {_AS_TABLE}",
    rb"(RD[XA]\d\n)?X\n\x00\x00\x00": f"an R data file. {_AS_TABLE}",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF.{4}WEBP|BM.{4}\x00{4}": (
        "an image. Pass the model's predictions, as a table or an array."
    ),
}
_BY_MEMBER = {
    r"schema\.json": Message("a .skops file. ", _FOR_A_MODEL, "."),
    r"(.*/)?data\.pkl": _PYTORCH,
    r"content\.xml|xl/workbook\.bin": "an OpenDocument or .xlsb file. Save it as .xlsx or CSV.",
    r"word/document\.xml": f"a Word document. {_AS_TABLE}",
}


def refuse_by_start(start: bytes) -> None:
    """Refuse a file whose first bytes show a format that is not read."""
    for signature, what in _BY_START.items():
        if re.match(signature, start, re.DOTALL):
            raise InputError("It is ", what)


def refuse_by_members(members: list[str]) -> None:
    """Refuse a zip archive whose files show a format that is not read."""
    for signature, what in _BY_MEMBER.items():
        if any(re.fullmatch(signature, member) for member in members):
            raise InputError("It is ", what)
