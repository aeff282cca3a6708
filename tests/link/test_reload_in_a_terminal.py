"""The reload command, for a session that a terminal has."""

from tests.support.extension import install_extension
from tests.workspace.helpers import write


async def test_a_terminals_pi_reloads_and_stays_linked(
    pibus, project, model, open_terminal, open_tab
):
    install_extension(pibus, project)
    terminal = await open_terminal()
    tab = await open_tab(pibus, file=terminal.file)
    assert (await tab.ask("prompt", message="/settings"))["cause"] == "built_in"
    write(project, {".pi/prompts/greet.md": "Greet $1"})
    await tab.data("reload")
    await tab.run("/greet Ada")
    await terminal.shows("Echo: Greet Ada")
    assert [request.user_texts for request in model.requests] == [["Greet Ada"]]
    assert terminal.session() == terminal.file
