version: 1
zones:
  hosts: {"dca1-*": dca1, "gke-*": gcp}
  paths: {"hdfs://nn1": dca1, "gs://": gcp}
owners:
  users: {etl: data-platform}
