apiVersion: v1
kind: Service
metadata: { name: nats }
spec:
  clusterIP: None
  # The nodes must find each other before any of them is ready.
  publishNotReadyAddresses: true
  selector: { app: nats }
  ports:
    - { name: client, port: 4222 }
    - { name: cluster, port: 6222 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: nats }
spec:
  serviceName: nats
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: nats }
  template:
    metadata:
      labels: { app: nats }
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: nats }
      containers:
        - name: nats
          image: nats:2.11-alpine
          command: [nats-server, --config, /etc/nats/nats.conf]
          env:
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: NATS_TOKEN
              valueFrom: { secretKeyRef: { name: pibus, key: NATS_TOKEN } }
            # The server parses a variable's value, and would take 12e4… for a number.
            - { name: QUOTED_TOKEN, value: '"$(NATS_TOKEN)"' }
            - name: ROUTES
              value: >-
                ["nats://route:$(NATS_TOKEN)@nats-0.nats:6222",
                "nats://route:$(NATS_TOKEN)@nats-1.nats:6222",
                "nats://route:$(NATS_TOKEN)@nats-2.nats:6222"]
          ports:
            - { name: client, containerPort: 4222 }
            - { name: cluster, containerPort: 6222 }
            - { name: monitor, containerPort: 8222 }
          # Ready once its copies are current, so that a rollout never takes two nodes at once.
          readinessProbe: { httpGet: { path: /healthz, port: monitor } }
          livenessProbe: { httpGet: { path: /varz, port: monitor }, timeoutSeconds: 5 }
          resources: { requests: { cpu: 100m, memory: 128Mi } }
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          volumeMounts:
            - { name: config, mountPath: /etc/nats }
            - { name: data, mountPath: /data }
      volumes:
        - { name: config, configMap: { name: nats } }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 4Gi } } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: nats }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: nats }
