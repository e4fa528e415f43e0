# Fill in the image, the two addresses below, and Prometheus's in scaling.yaml. ../runbook.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rifflebox

images:
  - { name: rifflebox, newName: registry.example.com/rifflebox, newTag: "0.1.0" }

# Each is named for its content, so a change replaces the pods one at a time.
configMapGenerator:
  - name: settings
    literals:
      - RIFFLEBOX_BROKER=kafka.example.com:9092
      - RIFFLEBOX_URL=https://feedback.example.com
  - name: policy
    files: [policy.toml]

resources:
  - journal.yaml
  - migrate.yaml
  - server.yaml
  - worker.yaml
  - scaling.yaml # needs KEDA; without it, leave this out and give the workers `replicas`

patches:
  - { path: pod.yaml, target: { kind: Deployment } }
