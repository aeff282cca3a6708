from tests.runner.test_drawing import card, press, results
from tests.support.examples import install_examples
from tests.support.model import Turn


async def test_a_terminals_pi_draws_cards_for_the_page_and_keeps_its_keys(
    pibus, project, model, open_terminal, open_tab
):
    install_examples(pibus, project, "todo.ts")
    terminal = await open_terminal()
    tab = await open_tab(pibus, file=terminal.file)
    await tab.run(model.script(Turn(tools=[("todo", {"action": "add", "text": "milk"})])))
    assert "Added #1 milk" in await card(tab, toolCallId=results(tab)[0]["toolCallId"])
    await press(tab, "x")
    assert not tab.of_type("extension_frame")
