# A runner and an indexer on one disk. Each replica is a site of its own, named as its pod is.
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: site }
spec:
  serviceName: site
  replicas: 1
  selector:
    matchLabels: { app: site }
  template:
    metadata:
      labels: { app: site }
    spec:
      # PIBUS_DRAIN_TIMEOUT_MS, and time to record what did not settle.
      terminationGracePeriodSeconds: 80
      initContainers:
        # A sidecar, so that it serves the runner to the end of its drain.
        - name: indexer
          restartPolicy: Always
          image: pibus
          args: [indexer]
          envFrom:
            - configMapRef: { name: settings }
          env:
            - name: PIBUS_NATS_TOKEN
              valueFrom: { secretKeyRef: { name: pibus, key: NATS_TOKEN } }
            - { name: NATS_URL, value: "nats://$(PIBUS_NATS_TOKEN)@nats:4222" }
            - name: PIBUS_SITE
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - { name: PIBUS_HEALTH_PORT, value: "9101" }
          ports: [{ name: index-health, containerPort: 9101 }]
          readinessProbe: { httpGet: { path: /readyz, port: index-health } }
          livenessProbe: { httpGet: { path: /healthz, port: index-health }, timeoutSeconds: 5, failureThreshold: 6 }
          resources: { requests: { cpu: 100m, memory: 256Mi } }
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: home, mountPath: /home/pibus }
            - { name: projects, mountPath: /projects }
      containers:
        - name: runner
          image: pibus
          args: [runner]
          envFrom:
            - configMapRef: { name: settings }
            - secretRef: { name: pibus-providers, optional: true }
          env:
            - name: PIBUS_NATS_TOKEN
              valueFrom: { secretKeyRef: { name: pibus, key: NATS_TOKEN } }
            - { name: NATS_URL, value: "nats://$(PIBUS_NATS_TOKEN)@nats:4222" }
            - name: PIBUS_SITE
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - { name: MAX_CONCURRENT_AGENTS, value: "8" }
          ports: [{ name: health, containerPort: 9100 }]
          readinessProbe: { httpGet: { path: /readyz, port: health } }
          livenessProbe: { httpGet: { path: /healthz, port: health }, timeoutSeconds: 5, failureThreshold: 6 }
          # Eight agents and two spares. What their tools need comes on top.
          resources: { requests: { cpu: "1", memory: 2Gi } }
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: home, mountPath: /home/pibus }
            - { name: projects, mountPath: /projects }
  volumeClaimTemplates:
    - metadata: { name: home }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } }
    - metadata: { name: projects }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 20Gi } } }
---
apiVersion: v1
kind: Service
metadata: { name: site }
spec:
  clusterIP: None
  selector: { app: site }
