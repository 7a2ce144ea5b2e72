# An etcd for the ledger alone. It admits only those who show a certificate from its own authority.
apiVersion: v1
kind: Service
metadata:
  name: hotledger-etcd
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: hotledger-etcd}
  ports:
    - {name: client, port: 2379}
    - {name: peer, port: 2380}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hotledger-etcd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: hotledger-etcd}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hotledger-etcd
spec:
  serviceName: hotledger-etcd
  replicas: 3
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {app.kubernetes.io/name: hotledger-etcd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hotledger-etcd}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 2379
        runAsGroup: 2379
        fsGroup: 2379
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: hotledger-etcd}
      containers:
        - name: etcd
          image: etcd
          command: [etcd]
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: DOMAIN
              value: hotledger-etcd.$(NAMESPACE).svc
          args:
            - --name=$(POD)
            - --data-dir=/var/lib/etcd/data
            - --listen-client-urls=https://0.0.0.0:2379
            - --listen-peer-urls=https://0.0.0.0:2380
            - --listen-metrics-urls=http://0.0.0.0:2381
            - --advertise-client-urls=https://$(POD).$(DOMAIN):2379
            - --initial-advertise-peer-urls=https://$(POD).$(DOMAIN):2380
            - "--initial-cluster=hotledger-etcd-0=https://hotledger-etcd-0.$(DOMAIN):2380,\
              hotledger-etcd-1=https://hotledger-etcd-1.$(DOMAIN):2380,\
              hotledger-etcd-2=https://hotledger-etcd-2.$(DOMAIN):2380"
            - --client-cert-auth
            - --trusted-ca-file=/etc/etcd/tls/ca.crt
            - --cert-file=/etc/etcd/tls/tls.crt
            - --key-file=/etc/etcd/tls/tls.key
            - --peer-client-cert-auth
            - --peer-trusted-ca-file=/etc/etcd/tls/ca.crt
            - --peer-cert-file=/etc/etcd/tls/tls.crt
            - --peer-key-file=/etc/etcd/tls/tls.key
            - --pre-vote
            - --auto-compaction-mode=periodic
            - --auto-compaction-retention=5s
            - --snapshot-count=2000
          ports:
            - {name: client, containerPort: 2379}
            - {name: peer, containerPort: 2380}
            - {name: metrics, containerPort: 2381}
          # This fails without a quorum, so it must not be a liveness probe too.
          readinessProbe:
            httpGet: {path: /health, port: metrics, scheme: HTTP}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/etcd}
            - {name: tls, mountPath: /etc/etcd/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: hotledger-etcd-tls}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 8Gi}
