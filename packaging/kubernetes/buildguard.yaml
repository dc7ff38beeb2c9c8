# Guards the compilers in an image that cannot be rebuilt, and leaves its command as it is.
#
# The init container needs buildguard and a `cp`. With the image that the Dockerfile makes:
#     printf 'FROM busybox\nCOPY --from=buildguard / /\n' | docker build --tag buildguard-busybox:1 -
# Push that to your registry, change the two images and the sizes below, and run `kubectl apply -f`.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: buildguard-history
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: build
spec:
  restartPolicy: Never
  securityContext:
    # Lets a user that is not root write to the volumes.
    fsGroup: 65534
  initContainers:
    - name: install-buildguard
      image: buildguard-busybox:1
      command: [cp, -RP, /usr/local/bin, /usr/local/lib, /opt/buildguard]
      # Without limits here, the pod would lose its class of service.
      resources:
        limits: {cpu: 250m, memory: 64Mi}
      securityContext:
        runAsUser: 65534
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: buildguard, mountPath: /opt/buildguard}
  containers:
    - name: build
      image: your-image:1
      resources:
        limits: {memory: 1Gi, ephemeral-storage: 2Gi}
      env:
        # This covers `kubectl exec` too. If the image sets LD_PRELOAD, add its value after a colon.
        - name: LD_PRELOAD
          value: /opt/buildguard/lib/buildguard/libbuildguard-libasan.so
        - name: BUILDGUARD_STATE_DIR
          value: /var/cache/buildguard
        # This is on the node's disk, and writable even if the root is not.
        - name: BUILDGUARD_SPILL_DIR
          value: /var/spool/buildguard
        # A container cannot see this limit by itself.
        - name: BUILDGUARD_SPILL
          valueFrom:
            resourceFieldRef: {resource: limits.ephemeral-storage}
        # Without a memory limit this is what the node allows its pods. With one it is ignored.
        - name: BUILDGUARD_ALLOCATABLE
          valueFrom:
            resourceFieldRef: {resource: limits.memory}
      volumeMounts:
        - {name: buildguard, mountPath: /opt/buildguard, readOnly: true}
        - {name: buildguard-history, mountPath: /var/cache/buildguard}
        - {name: buildguard-spill, mountPath: /var/spool/buildguard}
  volumes:
    - name: buildguard
      emptyDir: {}
    - name: buildguard-spill
      emptyDir: {}
    - name: buildguard-history
      persistentVolumeClaim: {claimName: buildguard-history}
