# What the server's and the workers' pods have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: each
spec:
  # One at a time, and an old pod stops only once a new one has stayed ready.
  minReadySeconds: 10
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: rifflebox
          image: rifflebox
          envFrom:
            - configMapRef: { name: settings }
            - secretRef: { name: rifflebox }
          env:
            # Named apart, so that a pod without it does not start and make a store of its own.
            - { name: RIFFLEBOX_STORE, valueFrom: { secretKeyRef: { name: rifflebox, key: RIFFLEBOX_STORE } } }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: policy, mountPath: /etc/rifflebox, readOnly: true }
            - { name: journal, mountPath: /var/lib/rifflebox }
            - { name: home, mountPath: /home/rifflebox }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: policy, configMap: { name: policy } }
        - { name: journal, persistentVolumeClaim: { claimName: journal } }
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
