# Gives each node a name. A standby sends clients on to the leader by that name, and the nodes use it
# to catch up, so it must resolve before they are ready.
apiVersion: v1
kind: Service
metadata:
  name: hotledger
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: hotledger}
  ports:
    - {name: binary, port: 7411}
    - {name: resp, port: 7412}
    - {name: http, port: 7413}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hotledger
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: hotledger}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hotledger
spec:
  serviceName: hotledger
  replicas: 3
  # After an outage, the first node may need entries that only another has, so none may wait for it.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {app.kubernetes.io/name: hotledger}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hotledger}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 7411
        runAsGroup: 7411
        fsGroup: 7411
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: hotledger}
      containers:
        - name: hotledger
          image: hotledger
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: ETCD
              value: hotledger-etcd.$(NAMESPACE).svc:2379
            - name: HOTLEDGER_TOKEN
              valueFrom: {secretKeyRef: {name: hotledger, key: token}}
          args:
            - serve
            # The volume belongs to root, so the daemon makes a folder of its own in it.
            - --data=/var/lib/hotledger/ledger
            - --listen=0.0.0.0:7411
            - --resp=0.0.0.0:7412
            - --http=0.0.0.0:7413
            - --advertise=$(POD).hotledger.$(NAMESPACE).svc:7411
            - --tls-cert=/etc/hotledger/tls/tls.crt
            - --tls-key=/etc/hotledger/tls/tls.key
            - --tls-ca=/etc/hotledger/tls/ca.crt
            - --cluster=wallets
            - "--etcd=https://hotledger-etcd-0.$(ETCD),\
              https://hotledger-etcd-1.$(ETCD),https://hotledger-etcd-2.$(ETCD)"
            - --etcd-ca=/etc/hotledger/etcd/ca.crt
            - --etcd-cert=/etc/hotledger/etcd/tls.crt
            - --etcd-key=/etc/hotledger/etcd/tls.key
          ports:
            - {name: binary, containerPort: 7411}
            - {name: resp, containerPort: 7412}
            - {name: http, containerPort: 7413}
          # A node answers nothing while it recovers or copies the leader's snapshot. This allows an hour.
          startupProbe:
            httpGet: {path: /livez, port: http, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 1800
          # This stays good while etcd is away, because a restart wouldn't help.
          livenessProbe:
            httpGet: {path: /livez, port: http, scheme: HTTPS}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # With /healthz, no standby would ever be ready, and a rolling update would stop at the first.
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          # The daemon reads the memory limit, and refuses writes before it would be killed.
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/hotledger}
            - {name: tls, mountPath: /etc/hotledger/tls, readOnly: true}
            - {name: etcd-tls, mountPath: /etc/hotledger/etcd, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: hotledger-tls}
        - name: etcd-tls
          secret: {secretName: hotledger-etcd-tls}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
