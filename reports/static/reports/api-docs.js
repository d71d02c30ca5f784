const browser = document.getElementById("browser");

SwaggerUIBundle({
  domNode: browser,
  url: browser.dataset.schema,
  deepLinking: true,
  validatorUrl: null, // by default it sends the schema's address to another host
  syntaxHighlight: false, // it stalls on a full page of results
  requestInterceptor(request) {
    // The prompt analyser's route uses the admin's session.
    const csrf = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/);
    if (csrf && request.url.endsWith("/prompts/analyze/")) request.headers["X-CSRFToken"] = csrf[1];
    return request;
  },
});
