repo:
  namespace: qprof
  api: v2.0
