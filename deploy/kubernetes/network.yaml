# Nothing gets in but what is named here. Agents need the internet, so the way out is open.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: closed }
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: nats }
spec:
  podSelector:
    matchLabels: { app: nats }
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{ key: app, operator: In, values: [gateway, site, compactor] }]
      ports: [{ port: 4222 }]
    - from: [{ podSelector: { matchLabels: { app: nats } } }]
      ports: [{ port: 6222 }]
---
# Label the namespaces of your ingress controller and your Prometheus with pibus-access=gateway.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: gateway }
spec:
  podSelector:
    matchLabels: { app: gateway }
  ingress:
    - from: [{ namespaceSelector: { matchLabels: { pibus-access: gateway } } }]
      ports: [{ port: 3000 }]
