"""The fixes as Keras 3 code. Each changes or replaces `model`, and needs no other name.

A layer that is built cannot gain or lose weights. There the model is cloned around a new last
layer, which keeps the old one's activation, and shares all other layers.
"""

_SWAP_HEAD = (
    "model = keras.models.clone_model("
    "model, clone_function=lambda l: new if l is head else l, recursive=True)"
)


def _find_head(outputs: int) -> str:
    """An activation may follow as a layer of its own, so the size must pick the head."""
    return f"""\
head = model
while hasattr(head, "layers"):  # a model may be nested in another
    head = [l for l in head.layers if any(w.shape[-1:] == ({outputs},) for w in l.weights)][-1]
"""


def scale_down(outputs: int, scale: float) -> str:
    """Multiplies the weights and bias of the layer that has so many outputs."""
    return f"""{_find_head(outputs)}\
for w in head.weights[:2]:  # a normalisation's running statistics follow
    w.assign(w * {scale:g})"""


def move_bias(outputs: int, shift: str) -> str:
    """Adds a list of numbers, given as code, to that layer's bias."""
    return f"""import keras
{_find_head(outputs)}\
shift = {shift}
kernel, *bias = head.get_weights()
if bias:
    head.set_weights([kernel, bias[0] + shift, *bias[1:]])
else:
    new = head.from_config(head.get_config() | {{"use_bias": True}})
    {_SWAP_HEAD}
    new.set_weights([kernel, keras.ops.array(shift)])"""


def drop_outputs(outputs: int, used: int) -> str:
    """Cuts that layer down to its first outputs, which keep their weights."""
    return f"""import keras
{_find_head(outputs)}\
size = "units" if hasattr(head, "units") else "filters"
new = head.from_config(head.get_config() | {{size: {used}}})
{_SWAP_HEAD}
new.set_weights([w[..., :{used}] for w in head.get_weights()])"""


def remove_activation() -> str:
    """Clears the last layer's activation, or else takes that layer out."""
    return f"""import keras
head = model
while hasattr(head, "layers"):
    head = head.layers[-1]
if hasattr(head, "activation"):
    head.activation = keras.activations.linear
else:
    new = keras.layers.Identity()
    {_SWAP_HEAD}
# Then compile the model, with from_logits=True in its loss."""
