from playwright.sync_api import expect

from tests.compactor.marked import Marked, configure


def test_the_page_follows_a_summary_from_its_start_to_what_it_saved(visit, pibus, project, model):
    configure(pibus, project)
    session, user = Marked(model, project), visit(pibus).start(project)
    summary = session.hold_summary()
    user.send(session.prompt(*session.steps(11)))
    expect(user.page.get_by_role("img", name="Summarizing in the background")).to_be_visible()
    user.expect_status("ready")
    user.button("Context use").click()
    panel = user.page.get_by_role("complementary", name="Context use")
    expect(panel).to_contain_text("Background summary from10K")
    expect(panel).to_contain_text("pi pauses and compacts at24K")

    summary.release()
    expect(panel.get_by_role("status")).to_have_text("A summary is ready")
    user.chat("Go on")
    user.sees("Earlier messages were summarized")
    expect(panel).to_contain_text("Compactions1")
    expect(panel).not_to_contain_text("Spent on summaries0 tokens")
    expect(panel.get_by_role("img", name="Context over time")).to_be_visible()

    user.composer.fill("/pi-press")
    user.page.get_by_role("option", name="/pi-press-diagnostics").click()
    user.composer.press("Enter")
    user.sees("planned (soft_threshold)")
