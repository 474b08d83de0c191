"""Print Markdown tables a row at a time."""


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names):
    row(*names)
    print("|---" * len(names) + "|")
