# Three nodes of one ledger, and an etcd for them. docs/deployment.md says how to apply this.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ledger
resources:
  - hotledger.yaml
  - etcd.yaml
# Set each newName to where your cluster pulls that image from.
images:
  - {name: hotledger, newName: hotledger, newTag: 0.2.0}
  - {name: etcd, newName: etcd, newTag: v3.6.11}
