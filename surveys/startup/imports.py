from cohorts.access import Ability
from cohorts.imports import review
from surveys.imports.forms import ResponseReviewForm, ResponseUploadForm

review.register(
    review.ImportKind(
        name="import_responses",
        title="Import responses",
        things="responses",
        ability=Ability.MANAGE,  # the file joins names to answers, which only an owner may see together
        function="surveys.imports.responses.import_responses",
        upload_form=ResponseUploadForm,
        review_form=ResponseReviewForm,
        template="admin/imports/responses.html",
        result_page="admin:surveys_response_changelist",
    )
)
