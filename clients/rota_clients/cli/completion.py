"""`rota completion`."""

import click
from click.shell_completion import get_completion_class

from rota_clients.cli.call import Call, command

# Bash would insert a name as it is, spaces and all, unless the user has opened a quote.
_UNQUOTED = "COMPREPLY+=($value)"
_QUOTED = r"""[[ ${COMP_WORDS[COMP_CWORD]} == \'* ]] || printf -v value %q "$value"
            [[ ${COMP_WORDS[COMP_CWORD]} == \"* ]] && value=${value//\\ / }
            COMPREPLY+=("$value")"""


@command(
    "completion",
    'eval "$(rota completion bash)"    # in ~/.bashrc',
    'eval "$(rota completion zsh)"     # in ~/.zshrc, after compinit',
    "rota completion fish > ~/.config/fish/completions/rota.fish",
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(call: Call, shell: str) -> None:
    """Print the script that completes commands and names in a shell."""
    kind = get_completion_class(shell)
    assert kind
    root = click.get_current_context().find_root().command
    script = kind(root, {}, "rota", "_ROTA_COMPLETE").source().replace(_UNQUOTED, _QUOTED)
    call.answer({"shell": shell, "script": script})
    call.show([[line] for line in script.splitlines()])
