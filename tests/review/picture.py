"""Makes the README's picture of the review page, on the sample clip: python -m tests.review.picture"""

import tempfile
from pathlib import Path

import numpy as np

import vidalign
from tests.footage import PROJECT
from tests.review.browsing import Reviewer, chromium, review_command


def main(picture):
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        vidalign.track_videos(PROJECT / "examples/astronaut.mp4", Path(folder, "out"), root=PROJECT / "examples")
        with review_command(Path(folder, "out")) as address:
            user = Reviewer(browser, address, (1280, 760))
            user.name("Eileen Collins")
            for row in 10, 35:
                user.go_to(row)
                user.press("c")
            user.page.locator("#curve").select_option("roll")
            user.page.locator("#corrections-count").click()
            user.press("z", "2")
            user.page.mouse.move(*user.on_screen(np.array(user.state("state.shown.faces[0].points[57]"))))
            user.page.wait_for_timeout(2000)
            user.page.screenshot(path=picture, quality=72)


if __name__ == "__main__":
    main(PROJECT / "docs/review.jpg")
