apiVersion: v1
kind: Service
metadata:
  name: revisor
spec:
  clusterIP: None
  selector: { app: revisor }
  ports:
    - { name: http, port: 7717, targetPort: http }
