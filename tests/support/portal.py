"""Going through the portal in a browser, by its stated conventions alone."""


def answer_page(page, option):
    """Picks the same position in every group of options that must be answered."""
    names = page.eval_on_selector_all(
        "input[type=radio][required]", "inputs => inputs.map(input => input.name)"
    )
    for name in dict.fromkeys(names):
        page.locator(f"input[name='{name}']").nth(option).check()


def press_next(page):
    with page.expect_navigation():
        page.click("#next")


def follow_next(page, option, on_each=lambda page: None):
    """Goes on until the last page, which has no way on."""
    for _ in range(20):
        on_each(page)
        if not page.locator("#next").count():
            return
        answer_page(page, option)
        press_next(page)
    raise AssertionError(f"There is no end after {page.url}")
