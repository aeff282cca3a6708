# A three-node NATS cluster, two gateways, two compactors and one site.
# The Secret `pibus` is yours to create: docs/deployment.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pibus
resources:
  - nats.yaml
  - gateway.yaml
  - site.yaml
  - compactor.yaml
  - network.yaml
images:
  - { name: pibus, newName: registry.example.com/pibus, newTag: 0.1.0 }
configMapGenerator:
  - name: nats
    files: [nats.conf]
  - name: settings
    literals:
      - ALLOWED_HOSTS=pibus.example.com
      # The addresses of your ingress controller's pods.
      - PIBUS_TRUSTED_PROXIES=10.0.0.0/8
      - PIBUS_REPLICAS=3
      - PIBUS_DRAIN_TIMEOUT_MS=60000
patches:
  - target: { kind: Deployment|StatefulSet }
    path: unprivileged.yaml
