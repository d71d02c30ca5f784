import re
import secrets
import shutil
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from cohorts.models import Job, User


def new_folder_name() -> str:
    return secrets.token_hex(8)


class StoredZip(models.Model):
    """A zip file that a job makes, in a folder of its own under the data folder."""

    shelf = ""

    # Random, so that a restored database never takes another's leftover folder for its own.
    folder_name = models.CharField(max_length=16, default=new_folder_name, editable=False)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True

    @property
    def folder(self) -> Path:
        return Path(settings.DATA_DIR) / self.shelf / self.folder_name

    @property
    def archive(self) -> Path:
        return self.folder / "files.zip"

    @property
    def size(self) -> int | None:
        """None while there is no file."""
        try:
            return self.archive.stat().st_size
        except FileNotFoundError:
            return None

    @property
    def job_ended(self) -> bool:
        return self.job is None or self.job.is_finished

    def remove_files(self) -> None:
        for _ in range(3):  # a job may be adding files as they go
            shutil.rmtree(self.folder, ignore_errors=True)
        if self.archive.exists():
            self.archive.unlink()  # let the cause be known

    @classmethod
    def remove_strays(cls) -> None:
        """Delete folders that no row knows, such as those from before a restore. No erasure would find them."""
        folders = list((Path(settings.DATA_DIR) / cls.shelf).glob("*/"))
        known = set(cls._default_manager.values_list("folder_name", flat=True))
        for folder in folders:
            if folder.name not in known and re.fullmatch("[0-9a-f]{16}", folder.name):
                shutil.rmtree(folder, ignore_errors=True)
