"""Reading a Python function's arguments and result as the JSON and the text that get judged."""
