"""The dashboard's shared parts: the only Streamlit code in the package."""
