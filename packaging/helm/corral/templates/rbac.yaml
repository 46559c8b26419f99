apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "corral.labels" . | nindent 4 }}
  annotations: {{ include "corral.roleAnnotation" . }}
{{- if include "corral.modelsAccount" . }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "corral.modelsAccount" . }}
  namespace: {{ include "corral.workerNamespace" . }}
  labels: {{- include "corral.labels" . | nindent 4 }}
  annotations: {{ include "corral.roleAnnotation" . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}
  namespace: {{ include "corral.workerNamespace" . }}
  labels: {{- include "corral.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods, events], verbs: [list]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  # Secrets and Services go with the objects that own them, so they are never listed or deleted.
  - {apiGroups: [""], resources: [secrets], verbs: [create, patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, create, patch, delete]}
  {{- if eq .Values.runtime "kserve" }}
  - {apiGroups: [serving.kserve.io], resources: [inferenceservices], verbs: [list, create, patch, delete]}
  {{- else }}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, create, patch, delete]}
  - {apiGroups: [""], resources: [services], verbs: [create, patch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}
  namespace: {{ include "corral.workerNamespace" . }}
  labels: {{- include "corral.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
