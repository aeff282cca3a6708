apiVersion: apps/v1
kind: Deployment
metadata: { name: gateway }
spec:
  replicas: 2
  selector:
    matchLabels: { app: gateway }
  template:
    metadata:
      labels: { app: gateway }
    spec:
      containers:
        - name: gateway
          image: pibus
          args: [gateway]
          envFrom:
            - configMapRef: { name: settings }
          env:
            - name: PIBUS_NATS_TOKEN
              valueFrom: { secretKeyRef: { name: pibus, key: NATS_TOKEN } }
            - { name: NATS_URL, value: "nats://$(PIBUS_NATS_TOKEN)@nats:4222" }
            - name: AUTH_TOKEN
              valueFrom: { secretKeyRef: { name: pibus, key: AUTH_TOKEN } }
          ports: [{ name: http, containerPort: 3000 }]
          # Not /readyz: the page must stay up, and say why, while the only site restarts.
          readinessProbe: { httpGet: { path: /healthz, port: http } }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 6 }
          # It listens only once it has reached NATS.
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 150 }
          resources: { requests: { cpu: 100m, memory: 128Mi } }
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
---
apiVersion: v1
kind: Service
metadata: { name: gateway }
spec:
  selector: { app: gateway }
  ports: [{ name: http, port: 80, targetPort: http }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: gateway }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: gateway }
---
# Any gateway serves any socket, so nothing is sticky. Its pings keep an idle socket open.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: pibus
  annotations:
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    # A link can have the token in its query.
    nginx.ingress.kubernetes.io/enable-access-log: "false"
spec:
  ingressClassName: nginx
  tls: [{ hosts: [pibus.example.com], secretName: pibus-tls }]
  rules:
    - host: pibus.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: { service: { name: gateway, port: { name: http } } }
