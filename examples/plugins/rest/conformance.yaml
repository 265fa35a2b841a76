source:
  options: {url: "${env:TICKETS_URL}"}
