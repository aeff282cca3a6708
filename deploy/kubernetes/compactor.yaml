apiVersion: apps/v1
kind: Deployment
metadata: { name: compactor }
spec:
  replicas: 2
  selector:
    matchLabels: { app: compactor }
  template:
    metadata:
      labels: { app: compactor }
    spec:
      containers:
        - name: compactor
          image: pibus
          args: [compactor]
          envFrom:
            - configMapRef: { name: settings }
          env:
            - name: PIBUS_NATS_TOKEN
              valueFrom: { secretKeyRef: { name: pibus, key: NATS_TOKEN } }
            - { name: NATS_URL, value: "nats://$(PIBUS_NATS_TOKEN)@nats:4222" }
          ports: [{ name: health, containerPort: 9100 }]
          readinessProbe: { httpGet: { path: /readyz, port: health } }
          livenessProbe: { httpGet: { path: /healthz, port: health }, timeoutSeconds: 5, failureThreshold: 6 }
          resources: { requests: { cpu: 20m, memory: 64Mi } }
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          volumeMounts: [{ name: home, mountPath: /home/pibus }]
      volumes: [{ name: home, emptyDir: {} }]
