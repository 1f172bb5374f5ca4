from ._contract import Contract

def run_command(words: list[str], /) -> int: ...
def set_compiling(is_compiling: bool, /) -> None: ...
def judge(
    operation: str,
    inputs: dict[str, object],
    outputs: dict[str, object],
    attributes: dict[str, bool | float | str],
    contract: Contract,
    /,
) -> tuple[str, str, dict[str, tuple[int, int]]]: ...
