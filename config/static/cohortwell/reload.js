// Shows a running job's progress.
setTimeout(() => location.reload(), 1500);
