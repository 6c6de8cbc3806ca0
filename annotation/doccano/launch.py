"""Runs in Doccano's own environment: `launch.py web|worker HOME PORT`.

`doccano webserver` listens on every interface, and `doccano createuser` takes the password on the
command line, where other users of the machine can read it. This does neither.
"""

import json
import os
import sys
from pathlib import Path

role, home, port = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
secrets = json.loads((home / "secrets.json").read_text("utf-8"))
os.umask(0o077)
# Doccano obeys variables that the user may have set for some other program.
for name in ("DATABASE_URL", "MEDIA_ROOT", "DJANGO_SETTINGS_MODULE", "HEADER_AUTH_USER_NAME"):
    os.environ.pop(name, None)
os.environ.update(
    DOCCANO_HOME=str(home),
    SECRET_KEY=secrets["secret_key"],
    DEBUG="False",
    CELERY_BROKER_URL=f"sqla+sqlite:///{home / 'queue.sqlite3'}",
)

import backend.cli  # noqa: E402  (it puts Doccano's modules on the path)
import django  # noqa: E402
from config.settings import production as settings  # noqa: E402

settings.ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
settings.DATABASES["default"].update(NAME=str(home / "db.sqlite3"), OPTIONS={"timeout": 60})
settings.DJANGO_DRF_FILEPOND_UPLOAD_TMP = str(home / "uploads")
settings.DJANGO_DRF_FILEPOND_ALLOW_EXTERNAL_UPLOAD_DIR = True
django.setup()

if role == "worker":
    from celery.signals import worker_ready

    worker_ready.connect(lambda **_: (home / "worker.ready").touch(), weak=False)
    backend.cli.app.worker_main(["--app=config", "worker", "--pool=solo", "--loglevel=warning"])
else:
    import waitress
    from config.wsgi import application
    from django.contrib.auth.models import User
    from django.db import connection

    # Annotators can go on reading while the worker writes.
    connection.cursor().execute("PRAGMA journal_mode=WAL")
    backend.cli.command_db_init(None)
    if not User.objects.filter(username=secrets["username"]).exists():
        User.objects.create_superuser(secrets["username"], password=secrets["password"])
    for export in (home / "media").glob("*.zip"):
        export.unlink()
    server = waitress.create_server(application, host="127.0.0.1", port=port, threads=8)
    (home / "web.ready").touch()
    server.run()
