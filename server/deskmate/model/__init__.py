"""Talks to a model: the chat model, profiles, formats and endpoints.

Text from users and files never becomes a control token, and with a model in place nothing here
touches the network.
"""
