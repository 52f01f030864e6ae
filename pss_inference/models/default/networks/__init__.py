"""The default model's networks, in torch, which trains them and runs the image CNN on a GPU.

The processor runs `../graphs` instead. After a change here, `python -m training.export` writes
those again.
"""
