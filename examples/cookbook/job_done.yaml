# The agent does not stop with the job half done, or claim what it has not done.
version: 1
tools: tools.json

gates:
  - name: job_done
    event: finish
    rules:
      - when: called('refund')
        require: called('update_ticket')
        message: You made a refund. Update its ticket before you finish.
      - when: reply.matches('(?i)(has been|have|is now) cancell?ed')
        require: called('cancel_order')
        message: You say that an order is cancelled, but no cancellation succeeded. Cancel it, or say so.
