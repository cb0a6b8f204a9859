"""What injected code looks like, as a web application firewall knows it.

A keyword alone means nothing, since customers type those too; each signature needs syntax.
"""

# Between two tokens may stand spaces, comments or brackets, still encoded if they were twice.
_GAP = r"([^\w&%]|%\w\w)+"
_SYMBOLS = {"(": r"(\(|%28)", "=": "(=|%3d)", ";": "(;|%3b)", "'": "('|%27)", "<": "(<|%3c)"}


def _tolerant(signature: str) -> str:
    """Let a space match any gap, and a symbol in backquotes its encoded form too."""
    for symbol, spellings in _SYMBOLS.items():
        signature = signature.replace(f"`{symbol}`", spellings)
    return signature.replace(" ", _GAP)


SQL = {
    name: _tolerant(signature)
    for name, signature in {
        "union": "union (all )?select",
        "tautology": r"(\W|%..)(or|and|having) \w+(`'`?`=`| like \d)",
        "column count": r"(order|group) by \d",
        "condition": "case when",
        "function": "(sleep|benchmark|randomblob|receive_message|extractvalue|updatexml"
        "|convert|substring|load_file)`(`",
        "stacked statement": r"`;`\W*(drop|update|insert|delete|exec|waitfor) \w",
        "file": "into (out|dump)file",
    }.items()
}
WEB = {
    name: _tolerant(signature)
    for name, signature in {
        "traversal": r"\.\.(/|%2f)\.\.",
        "script": "`<`script|on(error|load)`=`",
        "command": r"`;`(curl|wget|bash|nc) \w",
        "look-up": "jndi(:|%3a)",
        "template": r"(\{|%7b){2}\d",
    }.items()
}
ALL = SQL | WEB
