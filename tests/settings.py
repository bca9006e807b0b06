"""The product's settings, on a data folder that is thrown away and with a small encoder."""

import atexit
import os
import shutil
import tempfile

_folder = tempfile.mkdtemp(prefix="propaganda-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
os.environ["PROPAGANDA_DATA"] = _folder
os.environ["PROPAGANDA_ENCODER"] = "sentence-transformers/all-MiniLM-L6-v2"
# The small English encoder stands in for the multilingual one too, and is taken to read all of that one's languages.
os.environ["PROPAGANDA_MULTILINGUAL_ENCODER"] = os.environ["PROPAGANDA_ENCODER"]
for _name in ("DATABASE_URL", "REDIS_URL", "PROPAGANDA_URL"):  # never those of a real instance
    os.environ[_name] = os.environ.get(f"TEST_{_name}", "")

from propaganda_app.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
INSTANCE_SECRET = "fixed, so that the same suggestions are withheld in every run"
