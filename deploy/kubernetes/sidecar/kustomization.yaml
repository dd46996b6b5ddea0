apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, volume.yaml]
images:
  - name: revisor
    newTag: 0.2.0
  # Your own configurator.
  - name: configurator
    newTag: latest
configMapGenerator:
  # The inbox of the kb `transmitters`. Its name stays, so a change reaches the running pod.
  - name: revisor-tables
    files: [range.replace.csv]
    options: { disableNameSuffixHash: true }
