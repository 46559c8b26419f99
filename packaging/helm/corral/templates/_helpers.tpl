{{- define "corral.labels" -}}
app.kubernetes.io/name: corral
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "corral.workerNamespace" -}}
{{ .Values.workerNamespace | default .Release.Namespace }}
{{- end }}

{{- /* The service account of jobs and workers; empty unless they need a role. */}}
{{- define "corral.modelsAccount" -}}
{{- if and (.Values.eks).roleArn (.Values.eks).podIdentity }}
{{- fail "Set eks.roleArn or eks.podIdentity, not both." }}
{{- else if or (.Values.eks).roleArn (.Values.eks).podIdentity }}{{ .Release.Name }}-models{{ end }}
{{- end }}

{{- define "corral.roleAnnotation" -}}
{ {{- with (.Values.eks).roleArn }}eks.amazonaws.com/role-arn: {{ quote . }}{{ end -}} }
{{- end }}
