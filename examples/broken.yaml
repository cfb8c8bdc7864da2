# Wrong on purpose: there is no scheme `public`. `lint` and the Ingress's events say what to write instead.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: broken
  annotations:
    alb.ingress.kubernetes.io/scheme: public
    alb.ingress.kubernetes.io/target-type: ip
spec:
  ingressClassName: alb
  rules:
    - http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: web
                port: {name: http}
