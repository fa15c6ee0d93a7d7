"""Headless Chromium, through Selenium."""

import os
import shutil
from contextlib import contextmanager

from harness import wait_until

FLAGS = "headless disable-gpu disable-dev-shm-usage disable-background-networking disable-quic"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, address, width=1200, height=900, scheme="light", seconds=60):
        self.driver.get("about:blank")
        self.driver.get_log("browser")
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.driver.get(f"http://{address}/#{seconds}")

    def each(self, selector, expression="e.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.driver.execute_script(script, selector)

    def text(self, selector):
        return " ".join(self.each(selector))

    def wait_for(self, selector, words):
        wait_until(lambda: words in self.text(selector), f"{words!r} in {selector}")

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def tap(self, x, y):
        for event in ("mousePressed", "mouseReleased"):
            details = {"type": event, "x": x, "y": y, "button": "left", "clickCount": 1}
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", details)

    def boxes(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")


@contextmanager
def chromium():
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    for flag in FLAGS.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield Page(driver)
