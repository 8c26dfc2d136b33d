"""How much of one list of calls occurs in another, in order."""


def common_subsequence(first: list[str], second: list[str]) -> int:
    """The length of the longest."""
    row = [0] * (len(second) + 1)
    for name in first:
        above, row = row, [0]
        for at, other in enumerate(second):
            row.append(above[at] + 1 if name == other else max(above[at + 1], row[at]))
    return row[-1]
