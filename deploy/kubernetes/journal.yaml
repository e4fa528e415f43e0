# All pods share it, so its storage class must allow that. A restore needs it: keep it off the database's disk.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: journal
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 1Gi }
