{{- $image := required "Set image to Corral's image." .Values.image }}
{{- $_ := required "Set settings.storage.url to s3://BUCKET/PREFIX." .Values.settings.storage.url }}
{{- $service := printf "%s.%s" .Release.Name .Release.Namespace }}
{{- $hosts := concat .Values.hosts (list .Release.Name $service (print $service ".svc") (print $service ".svc.cluster.local")) }}
{{- $settings := deepCopy .Values.settings }}
{{- with include "corral.modelsAccount" . }}
{{- $patch := dig "kubernetes" "pod_patch" "" $settings | default dict }}
{{- $patch = merge (kindIs "string" $patch | ternary $patch (toJson $patch) | mustFromJson) (dict "serviceAccountName" .) }}
{{- $settings = mergeOverwrite $settings (dict "kubernetes" (dict "pod_patch" (toJson $patch))) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "corral.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "corral.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "corral.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      enableServiceLinks: false
      # The pause comes before the requests drain. After, a server ends its work and gives up its lease.
      terminationGracePeriodSeconds: {{ dig "server" "drain_s" 20 .Values.settings | ceil | add 35 }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      imagePullSecrets: [{{ range .Values.imagePullSecrets }}{name: {{ . }}}, {{ end }}]
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: {{ $image | quote }}
          args:
            - serve
            - --host=0.0.0.0
            - --port=8700
            - --data=/data
            - --set=server.allowed_hosts={{ join "," $hosts }}
            - --set=workers.runtime={{ .Values.runtime }}
            - --set=kubernetes.namespace={{ include "corral.workerNamespace" . }}
            - --set=kubernetes.image={{ $image }}
            - --set=kubernetes.image_pull_secrets={{ join "," .Values.imagePullSecrets }}
            {{- range $table, $keys := $settings }}
            {{- range $key, $value := $keys }}
            - {{ printf "--set=%s.%s=%s" $table $key (kindIs "string" $value | ternary $value (toJson $value)) | quote }}
            {{- end }}
            {{- end }}
          # A pod's disk does not last, so it must not start without these two.
          env:
            {{- range list "CORRAL_DATABASE_URL" "CORRAL_SECRET" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: {name: {{ $.Values.secret }}, key: {{ . }}}
            {{- end }}
          envFrom:
            - secretRef: {name: {{ .Values.secret }}}
          ports:
            - {name: http, containerPort: 8700}
          startupProbe: {httpGet: {path: /health, port: http}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {httpGet: {path: /health, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /health, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          {{- if semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version }}
          # SIGTERM closes the port, and the Service takes a moment to stop sending requests there.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          {{- end }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - {name: data, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "corral.labels" . | nindent 4 }}
spec:
  selector: {{- include "corral.labels" . | nindent 4 }}
  ports:
    - {name: http, port: 8700, targetPort: http}
