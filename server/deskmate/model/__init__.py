"""The chat model, and the files behind it.

Text from users and files never becomes a control token, and with a model in place nothing here
touches the network.
"""
