kind: Datapool
name: invoices
schema:
	- name: id
