"""Between Python and a spec: values going in, and compiled functions coming out."""
