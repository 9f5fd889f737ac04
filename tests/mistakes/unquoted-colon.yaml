kind: Datapool
name: invoices
description: from: the bank
