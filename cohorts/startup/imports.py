from cohorts import hooks
from cohorts.access import Ability
from cohorts.imports import review, uploads
from cohorts.imports.forms import RosterReviewForm, UploadForm

hooks.erasers.append(uploads.forget_uploads)
hooks.tidiers.append(uploads.remove_expired_uploads)

review.register(
    review.ImportKind(
        name="import_participants",
        title="Import a roster",
        things="participants",
        ability=Ability.CONTACTS,
        function="cohorts.imports.roster.import_roster",
        upload_form=UploadForm,
        review_form=RosterReviewForm,
        template="admin/imports/roster.html",
        result_page="admin:cohorts_participant_changelist",
    )
)
