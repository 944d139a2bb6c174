"""Any program that takes the prompt on stdin and prints its summary."""

from ghb_core.agents.interface import Activity, Job, Provider, Reading

KEPT_CHARACTERS = 100_000


class Custom(Provider):
    shows_tools = False

    def arguments(self, job: Job) -> list[str]:
        return self.config.args

    def read_line(self, line: bytes, reading: Reading) -> list[Activity]:
        text = line.decode(errors="replace")
        reading.summary += text
        if len(reading.summary) > 2 * KEPT_CHARACTERS:
            reading.summary = reading.summary[-KEPT_CHARACTERS:]
        return [("text", text)]

    def finish(self, reading: Reading, exit_code: int, stderr: str) -> None:
        reading.succeeded = exit_code == 0
        # One line and nothing else is the program's own complaint. More is the agent talking.
        only_line = reading.summary.strip() if "\n" not in reading.summary.strip() else ""
        reading.error = "" if reading.succeeded else stderr or only_line[:1000]
