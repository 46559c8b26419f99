# Corral's image, from `./run image` or packaging/Containerfile. It runs servers, jobs and workers.
image: ""

# Names of Secrets for a private registry, in both the release's namespace and the workers'.
imagePullSecrets: []

# A Secret that you have made. Each key becomes an environment variable of the servers:
# CORRAL_DATABASE_URL, CORRAL_SECRET, CORRAL_ADMIN_KEY, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and,
# if you want them, HF_TOKEN and CORRAL_JUDGE_KEY.
secret: corral

replicas: 2

# kubernetes makes each worker a Deployment and a Service; kserve makes it an InferenceService.
runtime: kubernetes

# Where jobs and workers run. It must exist. Whoever can make pods in a namespace can read its
# Secrets, so one of its own is safer than the release's, which is the default.
workerNamespace: ""

# On EKS, reach the bucket with an IAM role, and leave the two AWS keys out of the Secret. Set one:
eks:
  # The role's ARN, for web identity (IRSA).
  roleArn: ""
  # Or true, for Pod Identity.
  podIdentity: false

# Lets only the servers reach workers, where the cluster's network enforces such policies.
networkPolicy: true

# Host names under which people reach the Service, such as an Ingress's. Also give the Ingress's
# pods' network in settings.server.trusted_proxies, or all visitors share one rate.
hosts: []

# Any of Corral's settings, by table. storage.url is needed.
settings:
  database:
    # The copy would go to the pod's disk, which does not last. Back up before an upgrade.
    backup_before_upgrade: false
  storage:
    url: ""

# For the servers.
resources:
  requests:
    cpu: 500m
    memory: 512Mi
nodeSelector: {}
tolerations: []
