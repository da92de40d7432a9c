def tool(signature, **more):
    """From a name and its arguments' names, with blanks between."""
    name, *arguments = signature.split()
    properties = {argument: {"type": "string"} for argument in arguments}
    return {"name": name, "parameters": {"type": "object", "properties": properties}, **more}
