"""`rota templates`."""

import click

from rota_clients.cli import names
from rota_clients.cli.call import Call, command
from rota_engine.model.template import TEMPLATES
from rota_engine.views.editing import from_template


@command("templates", "rota templates", "rota templates code-briefing")
@click.argument("template", required=False, shell_complete=names.templates)
def templates(call: Call, template: str | None) -> None:
    """List the ready-made routines, or show one."""
    if template is None:
        call.answer([{"template": key, **from_template(key)} for key in TEMPLATES])
        rows = [(each.key, each.schedule, each.description) for each in TEMPLATES.values()]
        call.table(("template", "schedule", "what it reports"), rows)
    else:
        values = from_template(template)
        call.answer({"template": template, **values})
        fields = {"Template": values["name"], "About": values["description"]}
        fields |= {"Schedule": values["schedule"], "Instructions": values["instructions"]}
        call.pairs([(label, [text]) for label, text in fields.items()])
    call.hint(f"Use it with `rota add NAME --template {template or 'TEMPLATE'} --folder DIR`.")
