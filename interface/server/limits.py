"""What one request may ask of the server. docs/serving.md states these."""

BODY_BYTES = 1_000_000
FILE_BYTES = 10 * 2**20  # Gradio's own refusal counts in these megabytes.
QUESTIONS_IN_A_REQUEST = 256
QUESTIONS_IN_A_FILE = 20_000
RESULTS_KEPT = 10  # Of one visitor's files.
QUESTIONS_WAITING = 1024
TEXT_CHARACTERS = 2_000  # Of a question, a choice or a name.
CONTEXT_CHARACTERS = 20_000
